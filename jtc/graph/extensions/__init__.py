"""What a fit knows besides the links: terms, types and rules, and weights."""
