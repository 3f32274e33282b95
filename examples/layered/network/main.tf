variable "region" {
  type = string
}

variable "cidr" {
  type = string
}

resource "terraform_data" "subnet" {
  triggers_replace = var.cidr
}

# Not known until the subnet exists.
output "subnet_id" {
  value = terraform_data.subnet.id
}

# Known as soon as this is planned.
output "zones" {
  value = ["${var.region}-b", "${var.region}-c"]
}
