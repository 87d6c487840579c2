"""The rule book, its data types and the rules as code. Imports nothing else of tailproof."""
