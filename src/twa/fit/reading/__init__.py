"""Reading a user's file or frame into a table, however it was saved."""
