"""The tables, one module each. `schema` has their columns and dtypes."""
