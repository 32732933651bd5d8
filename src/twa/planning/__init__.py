"""What each path under results/ means and needs. Never imports torch."""
