"""What every floor needs: errors, whole files, progress and the cache."""
