"""An optional capability: reading consumers from Lightdash, Domino and Hex."""
