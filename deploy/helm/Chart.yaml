apiVersion: v2
name: awareness
description: A shared memory and task board for coding agents, on your own Postgres and Redis.
type: application
version: 0.2.0
appVersion: "0.2.0"
