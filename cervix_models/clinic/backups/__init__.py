"""A whole clinic as one ZIP file whose members are each encrypted with age, so that damage to one spares the rest."""
