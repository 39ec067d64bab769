"""Where views are: on which side of which street, facing which area, and near what."""
