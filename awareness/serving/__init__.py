"""What the web server does on its event loop, around Django: admit, wait and spool."""
