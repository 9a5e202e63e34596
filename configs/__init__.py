"""The packaged configs. Each module but `base` has a `get_config()`."""
