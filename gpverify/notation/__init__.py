"""From what users type to stored formulas. A check reads only those, and prints them."""
