"""The page that `footprint view` serves and `report --html` saves.

Its front end is built from `frontend/` into `bundle/`. It asks questions, and each module here answers some with plain
data. The viewer answers them as they come, and the saved file holds its answers ready.
"""
