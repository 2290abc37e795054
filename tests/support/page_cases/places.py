IN_WORKSPACE = {"workspace": "<workspace_id>"}
HOME = "memories/<memory_id>"
