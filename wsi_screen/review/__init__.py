"""What people decided: one journal of decisions, vocabulary versions and conclusions, and its rules.

1. A person's word outranks the model's (`result`). Confirmed, rejected and undecided are counted apart.
2. Reject means "not a finding": the cell leaves every flagged class. `Not CLASS` leaves only that class.
3. A new label is given its role by the person who makes it (`desk`).
4. A decision belongs to the domain in which it was made, and to a place on the slide (`standing`).
5. What is taught follows from the vocabulary and the standing decisions alone (`teaching`). Learning never
   changes an edit, and withdrawing a lesson or removing a class lasts.
6. No work is ever out of reach (`journal`): nothing is deleted, and every version can be restored.
"""
