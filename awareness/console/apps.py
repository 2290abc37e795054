from django.contrib.admin import apps


class ConsoleAdminConfig(apps.AdminConfig):
    default = False
    default_site = "awareness.console.site.Console"
