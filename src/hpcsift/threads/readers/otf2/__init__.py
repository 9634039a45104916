"""OTF2 archives, as Score-P writes them."""
