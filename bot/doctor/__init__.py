"""The checks behind `kin doctor`. Each returns what it saw, or raises a `KinError` that holds the remedy."""
