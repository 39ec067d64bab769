"""Photos, their metadata, and the views and crops cut from them."""
