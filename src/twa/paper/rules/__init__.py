"""What the rules in workflow/rules import, and what their commands run."""
