"""Boosted trees and simple rules beside a table's network, and their shares in its predictions.

`committee` predicts, with `links`, `features`, `effects`, `history`, `forest` and `packing`.
Exported models carry copies of those, so they need only numpy. The other modules fit.
"""
