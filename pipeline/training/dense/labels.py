"""The columns of a photo's label array, which is in a .npy file beside the photo.

Boxes are corners, in fractions of the photo's size. Classes are indices into `dense.CLASSES`.
"""

BOX_COLUMNS = slice(4)
# The loss ignores the anchors in a label that is not confident.
CONFIDENT_COLUMN = 4
CLASS_COLUMN = 5
