variable "project" {
  type = string
}

variable "subnet_id" {
  type = string
}

variable "zones" {
  type = set(string)
}

variable "image" {
  type = string
}

resource "terraform_data" "server" {
  for_each = var.zones

  input = {
    name   = "${var.project}-${each.key}"
    image  = var.image
    subnet = var.subnet_id
  }
}
