version: 1
workspaces:
  - name: project
    dir: project
    vars: # its children inherit those that they declare
      project: shop
      region: europe-west1

  - name: network
    dir: network
    owner: project
    vars:
      cidr: 10.0.0.0/16
    outputs:
      readers: [app]

  - name: app
    dir: app
    owner: project
    refs:
      subnet_id: {workspace: network, output: subnet_id}
      zones: {workspace: network, output: zones}
      image: {id: shop-v1}
