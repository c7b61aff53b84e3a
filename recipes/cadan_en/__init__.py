"""The recipe of `cadan_en`: python -m recipes.cadan_en"""
