/* Writes each work-item's number, to show that a driver cuts launches as macros.cl expects. */

KERNEL number_items(global int *numbers, int count) {
  if (ITEM_NUMBER < count)
    numbers[ITEM_NUMBER] = ITEM_NUMBER + 1;
}
