"""What each path under results/ means and needs.

Start at `project`, which gives each folder's `Job`. `kinds` lists the function that plans each kind
of folder.
"""
