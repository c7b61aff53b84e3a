"""A prepared data set: its folder and its records."""
