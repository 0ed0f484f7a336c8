"""Microbiota-based diagnosis and prognosis of inflammatory bowel disease."""
