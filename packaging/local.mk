EXTRA_DIST += tests/guests
