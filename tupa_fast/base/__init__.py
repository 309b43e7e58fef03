"""What every other package uses: errors, limits, safe files, batches and the count of cores."""
