catalog: [pack]
workspaces:
  - name: shop-db
    service: {name: database, plan: small, params: {storage_gb: 20}}
  - name: shop-db-access
    bind: {to: shop-db}
  - dir: shop
    refs:
      db_host: {workspace: shop-db-access, output: host}
      db_username: {workspace: shop-db-access, output: username}
      db_password: {workspace: shop-db-access, output: password}
