"""What follows an estimate: plates, surfaces, reviews, exports and batches."""
