"""One benchmark for each feature: see feature.py."""
