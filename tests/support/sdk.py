from memory_cloud import MemoryCloudClient


def connect(account, **options):
    # Both addresses are given, since each defaults to somewhere else.
    defaults = {"api_key": account.key, "mode": "cloud", "local_url": account.url}
    return MemoryCloudClient(base_url=f"{account.url}/api/v1", **defaults | options)
