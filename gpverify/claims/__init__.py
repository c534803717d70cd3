"""The checker: each kind of claim with its check, and the certificate file."""
