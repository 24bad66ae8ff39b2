"""What people decided: one journal of decisions and conclusions, and the rules between them."""
