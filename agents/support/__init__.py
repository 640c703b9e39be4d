"""The support desk: the one place where strangers reach Kin."""
