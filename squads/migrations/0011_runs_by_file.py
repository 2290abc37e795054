from django.contrib.postgres.indexes import GinIndex
from django.db import migrations, models

_BY_FILE = GinIndex(fields=["files"], condition=~models.Q(files=[]), name="task_run_files")


class Migration(migrations.Migration):
    dependencies = [("squads", "0010_editors_of_schedules")]

    operations = [migrations.AddIndex("taskrun", _BY_FILE)]
