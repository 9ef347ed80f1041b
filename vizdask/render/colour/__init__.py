"""From values to colours: ranges, scales and colour maps."""
