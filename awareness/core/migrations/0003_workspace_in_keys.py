from django.db import migrations

from awareness.core.migrating import KeyByWorkspace


class Migration(migrations.Migration):
    dependencies = [("core", "0002_failed_jobs")]

    operations = [KeyByWorkspace("idempotencyrecord")]
