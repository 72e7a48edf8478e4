"""The five published methods. `contract` says what each one's package holds."""
