"""`cadan_en`, the trained model in the package, and how a name finds a model."""

from pathlib import Path

NAME = "cadan_en"
BASE = Path(__file__).with_name(NAME)  # It opens as an export does, and has one version.
