"""What a user can set, checked without importing torch."""
