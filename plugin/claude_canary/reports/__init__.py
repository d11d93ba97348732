"""Stored reports, and each form in which people and CI systems read them."""
