"""Cards, skills and pages as clients send and read them."""
