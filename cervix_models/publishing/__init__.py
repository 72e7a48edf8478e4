"""Model cards, self-contained repositories, and their upload to the Hugging Face Hub."""
