"""The cervix type from an adversarially trained autoencoder."""
