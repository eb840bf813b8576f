"""Read the items of feeds, OPML files, directories and documents."""
