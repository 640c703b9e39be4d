"""The scripted model and sample project behind `kin demo`."""
