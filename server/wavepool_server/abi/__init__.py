"""Every record that Python and generated code share."""
