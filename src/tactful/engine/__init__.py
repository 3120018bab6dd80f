"""What a store does: each operation as one transaction, behind the public face."""
