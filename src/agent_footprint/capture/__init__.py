"""From files and folders to exchanges."""
